import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.net.URI;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** The JDK's own compiler. One operation compiles a generated class, loads it and runs it. */
public class Javac extends Workload {
    static final int METHODS = 20;

    /** Method m returns salt * (0 + 1 + ... + m), and the class returns the sum of them all. */
    static String source(long salt) {
        StringBuilder text = new StringBuilder("import java.util.*; import java.util.function.*;");
        StringBuilder sum = new StringBuilder("0");
        text.append("public class Generated implements LongSupplier {");
        for (int m = 0; m < METHODS; m++) {
            text.append("static long m" + m + "() {")
                .append("  Map<String, List<Long>> map = new TreeMap<>();")
                .append("  for (long i = 0; i <= " + m + "; i++) {")
                .append("    String key = Long.toString(i % 3);")
                .append("    if (!map.containsKey(key)) map.put(key, new ArrayList<>());")
                .append("    map.get(key).add(i * " + salt + "L);")
                .append("  }")
                .append("  long total = 0;")
                .append("  for (List<Long> list : map.values()) for (long v : list) total += v;")
                .append("  return total;")
                .append("}");
            sum.append(" + m" + m + "()");
        }
        return text + "public long getAsLong() { LongSupplier s = () -> " + sum
            + "; return s.getAsLong(); } }";
    }

    static long expected(long salt) {
        return salt * (METHODS - 1) * METHODS * (METHODS + 1) / 6;
    }

    static final class InMemory extends SimpleJavaFileObject {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        final String text;

        InMemory(String name, Kind kind, String text) {
            super(URI.create("memory:///" + name + kind.extension), kind);
            this.text = text;
        }

        @Override
        public CharSequence getCharContent(boolean ignoreEncodingErrors) {
            return text;
        }

        @Override
        public OutputStream openOutputStream() {
            return bytes;
        }
    }

    static final class Compilations extends ForwardingJavaFileManager<JavaFileManager>
            implements Operation {
        private final JavaCompiler compiler;
        private final Map<String, InMemory> classes = new HashMap<>();
        private long salt = 1000; // beyond the cache of Long, so that each run does the same

        Compilations(JavaCompiler compiler) {
            super(compiler.getStandardFileManager(null, null, null));
            this.compiler = compiler;
        }

        @Override
        public JavaFileObject getJavaFileForOutput(
                Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
            classes.put(name, new InMemory(name, kind, null));
            return classes.get(name);
        }

        @Override
        public boolean run() throws Exception {
            InMemory file = new InMemory("Generated", JavaFileObject.Kind.SOURCE, source(++salt));
            boolean compiled = compiler.getTask(null, this, null, Arrays.asList("-proc:none"), null,
                Collections.singleton(file)).call();
            ClassLoader loader = new ClassLoader() {
                @Override
                protected Class<?> findClass(String name) {
                    byte[] bytes = classes.get(name).bytes.toByteArray();
                    return defineClass(name, bytes, 0, bytes.length);
                }
            };
            Object generated = loader.loadClass("Generated").getConstructor().newInstance();
            return compiled && ((LongSupplier) generated).getAsLong() == expected(salt);
        }
    }

    @Override
    protected Operation newOperation(int worker) {
        return new Compilations(ToolProvider.getSystemJavaCompiler());
    }

    public static void main(String[] arguments) throws Exception {
        new Javac().serve(arguments);
    }
}
