import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.lucene.document.BinaryDocValuesField;
import org.apache.lucene.document.Document;
import org.apache.lucene.index.BinaryDocValues;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LeafReader;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.NoMergePolicy;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.MMapDirectory;
import org.apache.lucene.util.BytesRef;

/**
 * Workers that fetch random documents from a mapped Lucene index of 200 MB. `plant grow N` keeps N
 * more megabytes on the heap. `close` and `open` unmap and map the index while the workers pause.
 */
public class Archive extends Workload {
    static final int DOCUMENTS = 200_000;
    static final int BYTES = 1000;

    private final List<byte[]> cache = new ArrayList<>();
    private final Directory index;
    private volatile DirectoryReader reader;

    Archive(Path path) throws IOException {
        index = new MMapDirectory(path);
        IndexWriterConfig config = new IndexWriterConfig().setMergePolicy(NoMergePolicy.INSTANCE);
        try (IndexWriter writer = new IndexWriter(index, config.setUseCompoundFile(false))) {
            Random random = new Random(1);
            byte[] scan = new byte[BYTES];
            for (int id = 0; id < DOCUMENTS; id++) {
                random.nextBytes(scan);
                Document document = new Document();
                document.add(new BinaryDocValuesField("scan", new BytesRef(scan)));
                writer.addDocument(document);
            }
        }
        reader = DirectoryReader.open(index);
    }

    static boolean fetchScan(LeafReader segment, int id) throws IOException {
        BinaryDocValues scans = segment.getBinaryDocValues("scan");
        return scans.advanceExact(id) && scans.binaryValue().length == BYTES;
    }

    @Override
    protected Operation newOperation(int worker) {
        Random random = new Random(worker);
        return () -> {
            List<LeafReaderContext> segments = reader.leaves();
            LeafReader segment = segments.get(random.nextInt(segments.size())).reader();
            return fetchScan(segment, random.nextInt(segment.maxDoc()));
        };
    }

    @Override
    protected String command(String name, String[] arguments) throws IOException {
        switch (name) {
        case "close":
            reader.close();
            return "ok";
        case "open":
            reader = DirectoryReader.open(index);
            return "ok";
        case "plant":
            for (int left = 16 * Integer.parseInt(arguments[1]); left > 0; left--) {
                cache.add(new byte[1 << 16]);
            }
            return "ok";
        default:
            return null;
        }
    }

    public static void main(String[] arguments) throws Exception {
        new Archive(Paths.get("index")).serve(arguments);
    }
}
