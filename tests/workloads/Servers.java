// release 11
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.locks.LockSupport;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.apache.commons.dbcp2.BasicDataSource;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.AbstractHandler;

/**
 * A web server on loopback: tomcat, jetty or netty, as the argument says. Each serves /page, /pool
 * and /backend/PORT. The commands are `port`, and `pool N` for the number of connections.
 */
public class Servers extends Workload {
    static final String LOOPBACK = "127.0.0.1";
    static final BasicDataSource POOL = new BasicDataSource();
    static int port;

    static String query() throws SQLException {
        try (Connection connection = POOL.getConnection()) { // borrows
            LockSupport.parkNanos(50_000_000);
            return connection.getCatalog();
        }
    }

    static String callBackend(int backend) throws IOException {
        try (Socket socket = new Socket(LOOPBACK, backend)) {
            return "answer " + socket.getInputStream().read(); // reads
        }
    }

    static String answer(String path) throws IOException {
        try {
            return path.equals("/pool") ? query()
                : path.startsWith("/backend/") ? callBackend(Integer.parseInt(path.substring(9)))
                : path.repeat(20);
        } catch (SQLException failure) {
            throw new IOException(failure);
        }
    }

    static int tomcat() throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", LOOPBACK);
        tomcat.getConnector().setProperty("minSpareThreads", "50");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "all", new jakarta.servlet.http.HttpServlet() {
            @Override
            protected void doGet(jakarta.servlet.http.HttpServletRequest request,
                    jakarta.servlet.http.HttpServletResponse response) throws IOException {
                response.getWriter().write(answer(request.getRequestURI()));
            }
        });
        context.addServletMappingDecoded("/", "all");
        tomcat.start();
        return tomcat.getConnector().getLocalPort();
    }

    static int jetty() throws Exception {
        Server server = new Server();
        ServerConnector connector = new ServerConnector(server, 6, 2); // acceptors share a lock
        connector.setHost(LOOPBACK);
        server.addConnector(connector);
        server.setHandler(new AbstractHandler() {
            @Override
            public void handle(String path, Request base, javax.servlet.http.HttpServletRequest request,
                    javax.servlet.http.HttpServletResponse response) throws IOException {
                response.getWriter().write(answer(path));
                base.setHandled(true);
            }
        });
        server.start();
        return connector.getLocalPort();
    }

    static class NettyHandler extends SimpleChannelInboundHandler<HttpRequest> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpRequest request) throws IOException {
            byte[] body = answer(request.uri()).getBytes();
            FullHttpResponse response = new DefaultFullHttpResponse(
                request.protocolVersion(), HttpResponseStatus.OK, Unpooled.wrappedBuffer(body));
            response.headers().setInt("Content-Length", body.length);
            context.writeAndFlush(response);
        }
    }

    static int netty() throws Exception {
        Channel listener = new ServerBootstrap()
            .group(new NioEventLoopGroup(1), new NioEventLoopGroup(16))
            .channel(NioServerSocketChannel.class)
            .childHandler(new ChannelInitializer<Channel>() {
                @Override
                protected void initChannel(Channel channel) {
                    channel.pipeline().addLast(new HttpServerCodec(), new NettyHandler());
                }
            })
            .bind(LOOPBACK, 0).sync().channel();
        return ((InetSocketAddress) listener.localAddress()).getPort();
    }

    @Override
    protected Operation newOperation(int worker) {
        throw new UnsupportedOperationException();
    }

    @Override
    protected String command(String name, String[] arguments) {
        if (name.equals("pool")) {
            POOL.setMaxTotal(Integer.parseInt(arguments[0]));
        }
        return name.equals("pool") || name.equals("port") ? "" + port : null;
    }

    public static void main(String[] arguments) throws Exception {
        POOL.setUrl("jdbc:h2:mem:shop");
        POOL.setMaxTotal(2);
        POOL.setMaxIdle(-1);
        port = arguments[0].equals("tomcat") ? tomcat() : arguments[0].equals("jetty") ? jetty() : netty();
        new Servers().serve(0);
    }
}
