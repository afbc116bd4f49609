import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import org.apache.tools.ant.Project;
import org.apache.tools.ant.ProjectHelper;

/** A build daemon: Ant cleans, compiles and packs a project over and over in one JVM. */
public class Build extends Workload {
    private static void writeClass(Path sources, int number) throws IOException {
        try (PrintWriter java = new PrintWriter(
                Files.newBufferedWriter(sources.resolve("Part" + number + ".java")))) {
            java.println("import java.util.*; import java.util.stream.*; class Part" + number + " {");
            for (int method = 0; method < 10; method++) {
                java.printf("Map<Integer, List<String>> group%d(List<String> names) { return names"
                    + ".stream().filter(n -> n.length() > %d).collect(Collectors.groupingBy("
                    + "String::length)); }%n", method, method);
            }
            java.println("}");
        }
    }

    @Override
    protected Operation newOperation(int worker) throws IOException {
        Path root = Paths.get("project" + worker).toAbsolutePath();
        Path sources = Files.createDirectories(root.resolve("src"));
        for (int number = 0; number < 5; number++) {
            writeClass(sources, number);
        }
        File script = Files.write(root.resolve("build.xml"), Arrays.asList(
            "<project><target name='jar'><delete dir='out'/><mkdir dir='out/classes'/>",
            "<javac srcdir='src' destdir='out/classes' includeantruntime='false'/>",
            "<jar destfile='out/parts.jar' basedir='out/classes'/></target></project>")).toFile();
        return () -> {
            Project project = new Project();
            project.init();
            ProjectHelper.configureProject(project, script);
            project.executeTarget("jar");
            return Files.exists(root.resolve("out/parts.jar"));
        };
    }

    public static void main(String[] arguments) throws Exception {
        new Build().serve(arguments);
    }
}
