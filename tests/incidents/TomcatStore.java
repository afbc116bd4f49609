import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.scan.StandardJarScanner;

/** The store on Tomcat. With "virtual" it uses virtual threads, and with "jsp" it serves a long JSP. */
public class TomcatStore extends Store {
    public static class Orders extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws IOException {
            response.getWriter().write(page());
        }
    }

    public static class Prices extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws IOException, ServletException {
            request.getRequestDispatcher("/prices.jsp").forward(request, response);
            REQUESTS.increment();
        }
    }

    /** A table whose cells each have their own rule. Jasper puts them all into one method. */
    private static void writePrices(Path file) throws IOException {
        try (PrintWriter jsp = new PrintWriter(Files.newBufferedWriter(file))) {
            jsp.print("<%@ page session='false' %><% for (int row = 0; row < 40; row++) { %><tr>");
            for (int column = 1; column <= 300; column++) {
                jsp.printf("<%% if ((row * 7919 + %d) %% 1009 > %d && (row & %d) == 0) { %%>"
                    + "<td>sale</td><%% } %%>", column * 31, 900 + column % 90, column % 7);
            }
            jsp.print("</tr><% } %>");
        }
    }

    private static Context withPages(Tomcat tomcat) throws IOException {
        Path root = Files.createDirectory(Paths.get("pages").toAbsolutePath());
        writePrices(root.resolve("prices.jsp"));
        Context context = tomcat.addWebapp("", root.toString());
        ((StandardJarScanner) context.getJarScanner()).setScanClassPath(false);
        return context;
    }

    TomcatStore(String mode) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", LOOPBACK);
        connector.setProperty("maxKeepAliveRequests", "-1");
        if (mode.equals("virtual")) {
            connector.getProtocolHandler().setExecutor((Executor) Executors.class
                .getMethod("newVirtualThreadPerTaskExecutor").invoke(null));
        }
        boolean jsp = mode.equals("jsp");
        Context context = jsp ? withPages(tomcat) : tomcat.addContext("", null);
        Tomcat.addServlet(context, "orders", jsp ? new Prices() : new Orders());
        context.addServletMappingDecoded("/orders", "orders");
        tomcat.start();
        port = connector.getLocalPort();
    }

    public static void main(String[] arguments) throws Exception {
        new TomcatStore(arguments.length > 0 ? arguments[0] : "").serve(0);
    }
}
