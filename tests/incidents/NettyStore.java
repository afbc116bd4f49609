import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBufUtil;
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

/** The store on Netty, with its default number of event loops. */
public class NettyStore extends Store {
    static class Orders extends SimpleChannelInboundHandler<HttpRequest> {
        @Override
        protected void channelRead0(ChannelHandlerContext context, HttpRequest request)
                throws IOException {
            FullHttpResponse response = new DefaultFullHttpResponse(request.protocolVersion(),
                HttpResponseStatus.OK, ByteBufUtil.writeUtf8(context.alloc(), page()));
            response.headers().setInt("Content-Length", response.content().readableBytes());
            context.writeAndFlush(response);
        }
    }

    NettyStore() throws Exception {
        Channel listener = new ServerBootstrap()
            .group(new NioEventLoopGroup(1), new NioEventLoopGroup())
            .channel(NioServerSocketChannel.class)
            .childHandler(new ChannelInitializer<Channel>() {
                @Override
                protected void initChannel(Channel channel) {
                    channel.pipeline().addLast(new HttpServerCodec(), new Orders());
                }
            })
            .bind(LOOPBACK, 0).sync().channel();
        port = ((InetSocketAddress) listener.localAddress()).getPort();
    }

    public static void main(String[] arguments) throws Exception {
        new NettyStore().serve(0);
    }
}
