import groovy.lang.GroovyShell;
import java.io.ByteArrayInputStream;
import java.util.regex.Pattern;
import javax.xml.parsers.DocumentBuilderFactory;

/** The store's faults that burn CPU time in its requests. */
final class Work {
    private static final Pattern NAME = Pattern.compile("^(\\w+\\s?){1,40}$");

    private Work() {}

    static boolean isName(String text) {
        return NAME.matcher(text).matches();
    }

    static Store.Step backtracking(String unused) {
        return day -> Store.sink = isName("Wolfeschlegelst" + day % 10 + "!");
    }

    static String escape(String text) {
        return text.replaceAll("&(?!\\w+;)", "&amp;").replaceAll("<[^>]*>", "")
            .replaceAll("\\s+", " ");
    }

    static Store.Step replacing(String unused) {
        return day -> {
            for (int order = 0; order < Requests.ORDERS; order++) {
                Store.sink = escape("<b>Order " + order + "</b>  salt & pepper");
            }
        };
    }

    static Object parseCell(String text) {
        try {
            return Long.valueOf(text);
        } catch (NumberFormatException notANumber) {
            return text;
        }
    }

    static Store.Step guessingTypes(String unused) {
        return day -> {
            for (int cell = 0; cell < 60; cell++) {
                Store.sink = parseCell(cell % 3 == 0 ? "" + cell : "item " + cell);
            }
        };
    }

    static Class<?> findCodec(String format) {
        try {
            return Class.forName("store.codecs." + format);
        } catch (ClassNotFoundException absent) {
            return null;
        }
    }

    static Store.Step optionalClasses(String unused) {
        return day -> {
            for (String format : new String[] {"Avro", "Cbor", "Smile", "Yaml"}) {
                Store.sink = findCodec(format);
            }
        };
    }

    static Object readBasket(int day) throws Exception {
        return DocumentBuilderFactory.newInstance().newDocumentBuilder()
            .parse(new ByteArrayInputStream(("<basket day='" + day + "'/>").getBytes()));
    }

    static Store.Step xmlFactories(String unused) {
        return day -> {
            for (int part = 0; part < 5; part++) {
                Store.sink = readBasket(day);
            }
        };
    }

    static Object applyDiscount(int day) {
        return new GroovyShell().evaluate(day + " > 30 ? 0.9 : 1.0");
    }

    static Store.Step scripts(String unused) {
        return day -> Store.sink = applyDiscount(day);
    }
}
