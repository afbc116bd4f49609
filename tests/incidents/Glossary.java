import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.analysis.tokenattributes.CharTermAttribute;

/** A batch job that counts Lucene's tokens. With -Deager=true it runs in a static initialiser. */
public class Glossary extends Served {
    static final class Terms {
        private static final int[] COUNTS = new int[1 << 16];

        static {
            if (Boolean.getBoolean("eager")) {
                load();
            }
        }

        static int mix(int hash, char letter) {
            return hash * 31 + letter;
        }

        static void count(CharSequence term) {
            int hash = 0;
            for (int i = 0; i < term.length(); i++) {
                hash = mix(hash, term.charAt(i));
            }
            COUNTS[hash & (COUNTS.length - 1)]++;
        }

        static void read(Analyzer analyzer, String text) {
            try (TokenStream tokens = analyzer.tokenStream("text", text)) {
                CharTermAttribute term = tokens.addAttribute(CharTermAttribute.class);
                tokens.reset();
                while (tokens.incrementToken()) {
                    count(term);
                }
                tokens.end();
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }

        static void load() {
            Analyzer analyzer = new StandardAnalyzer();
            for (long order = 0; ; order++) {
                read(analyzer, "Order " + order + " was shipped from the northern depot by rail");
                REQUESTS.increment();
            }
        }
    }

    @Override
    void plant(String fault, String argument) {
        throw new UnsupportedOperationException();
    }

    public static void main(String[] arguments) throws Exception {
        new Thread(() -> Terms.load(), "import").start();
        new Glossary().serve(0);
    }
}
