package dev.secondwind.operations.snapshot;

import dev.secondwind.operations.search.FieldCodec;
import dev.secondwind.operations.search.MaskedMessage;
import dev.secondwind.operations.search.MessageField;
import dev.secondwind.operations.search.SelectionFilter;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.util.Assert;

/**
 * The messages of a snapshot: a few numbers for each in memory, and their texts in a file. A row is a message's number in
 * the order of reading, and a position its number in the order of pages. One thread fills it, and after that any may read.
 */
final class SnapshotIndex implements AutoCloseable {

    private static final Log log = LogFactory.getLog(SnapshotIndex.class);
    private static final int ROW_BYTES = 40;
    private static final int READ_BYTES = 128 << 10;

    /** Of the file, for each message that is still to come. */
    private static final int RESERVED_BYTES = 4 << 10;

    private final String queue;
    private final ByteBudget heap;
    private final SnapshotFile file;
    private final FieldCodec codec = new FieldCodec();

    /** Reads the messages from the broker again, for when their texts could not be kept. */
    private final Consumer<Consumer<MaskedMessage>> readAgain;

    /** The rows whose bodies found no room on disk, beyond what a page shows of them. */
    private final BitSet shortened = new BitSet();

    private long[] refs = {};
    private long[] times = {};
    private long[] groups = {};
    private long[] ends = {};
    private int[] idHashes = {};
    private int[] order = {};
    private int size;
    private long heapBytes;
    private long textBytes;

    SnapshotIndex(String queue, ByteBudget heap, ByteBudget disk, Consumer<Consumer<MaskedMessage>> readAgain) {
        this.queue = queue;
        this.heap = heap;
        this.file = new SnapshotFile(disk);
        this.readAgain = readAgain;
    }

    /** Makes room for so many more. */
    void expect(long messages) {
        long capacity = size + messages;
        if (capacity > refs.length) {
            reserve(ROW_BYTES * (capacity - refs.length), capacity);
            refs = Arrays.copyOf(refs, (int) capacity);
            times = Arrays.copyOf(times, refs.length);
            groups = Arrays.copyOf(groups, refs.length);
            ends = Arrays.copyOf(ends, refs.length);
            idHashes = Arrays.copyOf(idHashes, refs.length);
        }
    }

    void add(MaskedMessage message) {
        refs[size] = message.ref();
        times[size] = message.time();
        groups[size] = message.group();
        idHashes[size] = SelectionFilter.hash(message.id());
        int bytes = FieldCodec.mostBytes(message.fields());
        textBytes += bytes;
        boolean diskIsShort = file.length() + bytes + (long) RESERVED_BYTES * (refs.length - size)
                > Math.max(file.room(), SnapshotFile.BUFFER_BYTES);
        List<MessageField> fields = diskIsShort ? message.withoutLongBody() : message.fields();
        shortened.set(size, diskIsShort && FieldCodec.mostBytes(fields) < bytes);
        try {
            if (file.isOpen()) {
                file.append(diskIsShort ? FieldCodec.mostBytes(fields) : bytes, out -> codec.write(fields, out));
            }
        } catch (IOException e) {
            dropTexts(e);
        }
        ends[size++] = file.length();
    }

    void finish() {
        try {
            if (file.isOpen()) {
                file.finish();
            }
        } catch (IOException e) {
            dropTexts(e);
        }
        if (file.isOpen() && !shortened.isEmpty()) {
            log.warn(
                    "The bodies in '%s' do not fit into secondwind.dead-letters.snapshot-disk or java.io.tmpdir, so a search for text reads the queue again"
                            .formatted(queue));
        }
        reserve(codec.heapBytes() + file.heapBytes(), size);
        order = IntStream.range(0, size).toArray();
        sort(order.clone(), order, 0, size);
    }

    int size() {
        return size;
    }

    long textBytes() {
        return textBytes;
    }

    boolean usesDisk() {
        return file.isOpen() && file.diskBytes() > 0;
    }

    int row(int position) {
        return order[position];
    }

    long ref(int row) {
        return refs[row];
    }

    long time(int row) {
        return times[row];
    }

    long group(int row) {
        return groups[row];
    }

    /** In the order of pages. */
    long[] refs() {
        return IntStream.of(order).mapToLong(this::ref).toArray();
    }

    /** The first position after all messages with this time and ref. */
    int after(long time, long ref) {
        int low = 0;
        for (int high = size; low < high; ) {
            int middle = (low + high) >>> 1;
            if (compare(order[middle], time, ref) <= 0) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    BitSet select(SelectionFilter filter) {
        BitSet candidates = new BitSet(size);
        for (int row = 0; row < size; row++) {
            if (filter.mayMatch(refs[row], idHashes[row], times[row], groups[row])) {
                candidates.set(row);
            }
        }
        if (!filter.needsText()) {
            return candidates;
        }
        BitSet rows = new BitSet(size);
        each(candidates, filter.needsBodies(), (message, row) -> rows.set(row, filter.test(message)));
        return rows;
    }

    /** The visitor must not keep a message, and may see one twice. What is not on disk is read again, if it is still there. */
    void each(BitSet rows, boolean wholeBodies, ObjIntConsumer<MaskedMessage> visitor) {
        try {
            if (rows.isEmpty() || (file.isOpen() && !(wholeBodies && rows.intersects(shortened)))) {
                readFile(rows, visitor);
                return;
            }
        } catch (IOException e) {
            dropTexts(e);
        }
        BitSet unseen = (BitSet) rows.clone();
        readAgain.accept(message -> {
            int end = after(message.time(), message.ref());
            // The first of several identical messages stands for them all.
            int position = after(message.time(), message.ref() - 1);
            for (; position < end && unseen.get(order[position]); position++) {
                unseen.clear(order[position]);
                visitor.accept(message, order[position]);
            }
        });
    }

    @Override
    public synchronized void close() {
        file.close();
        heap.release(heapBytes);
        heapBytes = 0;
    }

    private void readFile(BitSet rows, ObjIntConsumer<MaskedMessage> visitor) throws IOException {
        byte[] buffer = {};
        for (int first = rows.nextSetBit(0), last; first >= 0; first = rows.nextSetBit(last + 1)) {
            long offset = start(first);
            last = first;
            while (rows.get(last + 1) && ends[last + 1] - offset <= READ_BYTES) {
                last++;
            }
            int length = (int) (ends[last] - offset);
            buffer = length > buffer.length ? new byte[length] : buffer;
            file.read(offset, buffer, length);
            for (int row = first; row <= last; row++) {
                var fields = codec.read(buffer, (int) (start(row) - offset), (int) (ends[row] - offset));
                visitor.accept(new MaskedMessage(refs[row], times[row], groups[row], fields), row);
            }
        }
    }

    private long start(int row) {
        return row == 0 ? 0 : ends[row - 1];
    }

    private void dropTexts(IOException failure) {
        if (file.isOpen()) {
            log.warn("A snapshot of '%s' is not kept on disk, so each page and search reads the queue again: %s"
                    .formatted(queue, failure.getMessage()));
        }
        file.close();
    }

    private void reserve(long bytes, long messages) {
        Assert.state(
                messages < Integer.MAX_VALUE && heap.take(bytes),
                () ->
                        ("The %,d messages of '%s' are too many to search in this heap. Snapshots may take a quarter of it, "
                                        + "and need %d bytes a message. Raise -Xmx, or act or export without a snapshot")
                                .formatted(messages, queue, ROW_BYTES));
        heapBytes += bytes;
    }

    /** A merge sort, as the JDK sorts by a comparator only what is boxed. Both arrays begin with the same rows. */
    private void sort(int[] spare, int[] rows, int from, int to) {
        if (to - from < 2) {
            return;
        }
        int middle = (from + to) >>> 1;
        sort(rows, spare, from, middle);
        sort(rows, spare, middle, to);
        for (int i = from, left = from, right = middle; i < to; i++) {
            boolean leftFirst = right == to
                    || (left < middle && compare(spare[left], times[spare[right]], refs[spare[right]]) <= 0);
            rows[i] = leftFirst ? spare[left++] : spare[right++];
        }
    }

    private int compare(int row, long time, long ref) {
        return times[row] != time ? Long.compare(times[row], time) : Long.compare(refs[row], ref);
    }
}
