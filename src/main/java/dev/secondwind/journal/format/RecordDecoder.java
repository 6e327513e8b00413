package dev.secondwind.journal.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;

/** Reads what {@link RecordEncoder} wrote. Anything else gets an {@link IllegalArgumentException}, and no large allocation. */
final class RecordDecoder {

    private final List<String> names = new ArrayList<>();
    private final byte[] bytes;
    private int position;

    RecordDecoder(byte[] bytes) {
        this.bytes = bytes;
    }

    long number() {
        long value = 0;
        for (int shift = 0; shift < Long.SIZE && position < bytes.length; shift += 7) {
            byte next = bytes[position++];
            value |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw new IllegalArgumentException("a number does not end");
    }

    int upTo(int most) {
        long value = number();
        Assert.isTrue(value >= 0 && value <= most, "a number is out of range");
        return (int) value;
    }

    boolean flag() {
        return number() != 0;
    }

    String text() {
        int length = count(1);
        position += length;
        return new String(bytes, position - length, length, UTF_8);
    }

    @Nullable
    String optionalName() {
        int reference = upTo(names.size() + 1);
        if (reference == 1) {
            names.add(text());
            return names.get(names.size() - 1);
        }
        return reference == 0 ? null : names.get(reference - 2);
    }

    String name() {
        return requireNonNullElse(optionalName(), "");
    }

    /** Leaves out the items that are read as null. */
    <T> List<T> list(Supplier<@Nullable T> each) {
        List<T> items = new ArrayList<>();
        for (int left = count(1); left > 0; left--) {
            T item = each.get();
            if (item != null) {
                items.add(item);
            }
        }
        return items;
    }

    IntBuffer ints() {
        int length = count(Integer.BYTES) * Integer.BYTES;
        position += length;
        return ByteBuffer.wrap(bytes, position - length, length).asIntBuffer();
    }

    private int count(int bytesEach) {
        int count = upTo(Integer.MAX_VALUE);
        Assert.isTrue(count <= (bytes.length - position) / bytesEach, "it is cut short");
        return count;
    }
}
