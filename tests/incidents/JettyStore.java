import java.io.IOException;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.ServletContextHandler;

/** The store on Jetty. */
public class JettyStore extends Store {
    public static class Orders extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            response.getWriter().write(page());
        }
    }

    JettyStore() throws Exception {
        Server server = new Server();
        ServerConnector connector = new ServerConnector(server);
        connector.setHost(LOOPBACK);
        server.addConnector(connector);
        new ServletContextHandler(server, "/").addServlet(Orders.class, "/orders");
        server.start();
        port = connector.getLocalPort();
    }

    public static void main(String[] arguments) throws Exception {
        new JettyStore().serve(0);
    }
}
