package dev.secondwind.journal.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes the values of the stored format. */
final class RecordEncoder {

    private final Map<String, Integer> names = new HashMap<>();
    private ByteBuffer out = ByteBuffer.allocate(1_024);

    /** Seven bits a byte, lowest first. A negative number takes ten bytes. */
    RecordEncoder number(long value) {
        reserve(10);
        long rest = value;
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            out.put((byte) (rest | 0x80));
        }
        out.put((byte) rest);
        return this;
    }

    RecordEncoder flag(boolean value) {
        return number(value ? 1 : 0);
    }

    RecordEncoder text(String value) {
        byte[] bytes = value.getBytes(UTF_8);
        number(bytes.length).reserve(bytes.length);
        out.put(bytes);
        return this;
    }

    /** Text that is likely to repeat, and is then only referred to. */
    RecordEncoder name(@Nullable String value) {
        if (value == null) {
            return number(0);
        }
        Integer known = names.putIfAbsent(value, names.size());
        return known == null ? number(1).text(value) : number(known + 2L);
    }

    <T> RecordEncoder list(List<T> items, Consumer<T> each) {
        number(items.size());
        items.forEach(each);
        return this;
    }

    RecordEncoder ints(IntBuffer values) {
        int bytes = values.limit() * Integer.BYTES;
        number(values.limit()).reserve(bytes);
        out.asIntBuffer().put(values.duplicate());
        out.position(out.position() + bytes);
        return this;
    }

    byte[] bytes() {
        return Arrays.copyOf(out.array(), out.position());
    }

    private void reserve(int bytes) {
        if (out.remaining() < bytes) {
            out = ByteBuffer.allocate(2 * out.capacity() + bytes).put(out.flip());
        }
    }
}
