package dev.secondwind.operations.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.secondwind.operations.search.MessageField.Form;
import dev.secondwind.operations.search.MessageField.Kind;
import dev.secondwind.operations.search.MessageField.Searchable;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The fields of one snapshot's messages as bytes. A field that comes again, as stack frames and most headers do, is kept
 * once in memory and written as its number. One thread writes, and after that any may read.
 */
public final class FieldCodec {

    private static final int MAX_SHARED_BYTES = 4 << 20;

    /** What a shared field takes in memory beyond its text. */
    private static final int OVERHEAD = 200;

    private static final int SEEN_SLOTS = 1 << 12;
    private static final Kind[] KINDS = Kind.values();
    private static final Form[] FORMS = Form.values();
    private static final Searchable[] SEARCHABLES = Searchable.values();

    private final List<MessageField> shared = new ArrayList<>();
    private final Map<Long, MessageField> byHash = new HashMap<>();

    /** The hashes of recent fields. */
    private final long[] seen = new long[SEEN_SLOTS];

    private int sharedBytes;

    public long heapBytes() {
        return sharedBytes + (long) Long.BYTES * SEEN_SLOTS;
    }

    public static int mostBytes(List<MessageField> fields) {
        int bytes = 0;
        for (MessageField field : fields) {
            bytes += Integer.BYTES + 1 + Short.BYTES + 3 * field.name().length() + field.bytes().length;
        }
        return bytes;
    }

    /** @param fields each of which has its array to itself */
    public void write(List<MessageField> fields, ByteBuffer out) {
        for (MessageField field : fields) {
            int number = number(field);
            if (number >= 0) {
                out.putInt(~number);
            } else {
                byte[] name = field.name().getBytes(UTF_8);
                out.putInt(field.bytes().length)
                        .put(flags(field))
                        .putShort((short) name.length)
                        .put(name)
                        .put(field.bytes());
            }
        }
    }

    /** The fields refer to the array, and are valid for as long as that is not reused. */
    public List<MessageField> read(byte[] bytes, int start, int end) {
        List<MessageField> fields = new ArrayList<>(48);
        for (ByteBuffer in = ByteBuffer.wrap(bytes, start, end - start); in.hasRemaining(); ) {
            int length = in.getInt();
            if (length < 0) {
                fields.add(shared.get(~length));
                continue;
            }
            int flags = in.get();
            int nameLength = in.getShort();
            int text = in.position() + nameLength;
            String name = new String(bytes, in.position(), nameLength, UTF_8);
            fields.add(new MessageField(
                    KINDS[flags & 15],
                    SEARCHABLES[flags >> 4 & 3],
                    FORMS[flags >> 6 & 3],
                    name,
                    bytes,
                    text,
                    text + length,
                    0,
                    -1));
            in.position(text + length);
        }
        return fields;
    }

    @SuppressWarnings("EnumOrdinal") // The bytes do not outlive the process.
    private static byte flags(MessageField field) {
        return (byte) (field.kind().ordinal()
                | field.searchable().ordinal() << 4
                | field.form().ordinal() << 6);
    }

    /** -1 for a field that is not shared. */
    private int number(MessageField field) {
        if (field.kind() == Kind.BODY) {
            return -1;
        }
        byte[] bytes = field.bytes();
        long hash = field.hash() + flags(field);
        MessageField known = byHash.get(hash);
        if (known != null) {
            boolean same = flags(known) == flags(field)
                    && known.name().equals(field.name())
                    && Arrays.equals(known.bytes(), bytes);
            return same ? known.shared() : -1;
        }
        int slot = (int) hash & (SEEN_SLOTS - 1);
        boolean again = seen[slot] == hash;
        seen[slot] = hash;
        // Short texts get only half of the room, so that the frames of a cause that begins late still find some.
        int room = bytes.length > 1_000 ? MAX_SHARED_BYTES : MAX_SHARED_BYTES / 2;
        if (!again || sharedBytes + bytes.length + OVERHEAD > room) {
            return -1;
        }
        MessageField kept = new MessageField(
                field.kind(), field.searchable(), field.form(), field.name(), bytes, 0, bytes.length, 0, shared.size());
        shared.add(kept);
        byHash.put(hash, kept);
        sharedBytes += bytes.length + OVERHEAD;
        return kept.shared();
    }
}
