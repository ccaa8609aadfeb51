import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.FilterHolder;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;

/**
 * Serves Iceberg's REST servlet over a JdbcCatalog, as its RESTCatalogServer does, but on loopback
 * only. It keeps everything in the folder that it is given, prints its address, and ends with its
 * standard input.
 *
 * <p>With more arguments, it knows only those as bearer tokens. The first may do anything, and the
 * others may ask only for the settings. Whoever signs in with a client's ID gets the token
 * "client-credentials-token:sub=ID".
 */
public class Launcher {
  private static Filter checkTokens(List<String> tokens) {
    return (request, response, next) -> {
      HttpServletRequest asked = (HttpServletRequest) request;
      String path = asked.getRequestURI();
      String authorization = String.valueOf(asked.getHeader("Authorization"));
      int rank = tokens.indexOf(authorization.replace("Bearer ", ""));
      if (rank == 0 || path.equals("/v1/oauth/tokens") || (rank > 0 && path.equals("/v1/config"))) {
        next.doFilter(request, response);
        return;
      }
      int code = rank < 0 ? 401 : 403;
      ((HttpServletResponse) response).setStatus(code);
      response.setContentType("application/json");
      response
          .getWriter()
          .printf(
              "{\"error\":{\"message\":\"the servlet refuses\",\"type\":\"%s\",\"code\":%d}}",
              rank < 0 ? "NotAuthorizedException" : "ForbiddenException", code);
    };
  }

  public static void main(String[] arguments) throws Exception {
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(new Configuration());
    catalog.initialize(
        "rest",
        Map.of(
            "uri", "jdbc:sqlite:" + arguments[0] + "/catalog.db?synchronous=off",
            "warehouse", "file://" + arguments[0] + "/warehouse",
            "jdbc.schema-version", "V1",
            "jdbc.strict-mode", "true",
            "clients", "1"));
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(
        new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    if (arguments.length > 1) {
      context.addFilter(
          new FilterHolder(checkTokens(List.of(arguments).subList(1, arguments.length))),
          "/*",
          EnumSet.of(DispatcherType.REQUEST));
    }
    Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
    // By default, Jetty refuses a path that holds an encoded % or backslash.
    context.getServletHandler().setDecodeAmbiguousURIs(true);
    server
        .getConnectors()[0]
        .getConnectionFactory(HttpConnectionFactory.class)
        .getHttpConfiguration()
        .setUriCompliance(UriCompliance.UNSAFE);
    server.setHandler(context);
    server.start();
    System.out.println("http://127.0.0.1:" + server.getURI().getPort());
    System.in.readAllBytes();
    System.exit(0);
  }
}
