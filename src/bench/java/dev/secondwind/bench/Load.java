package dev.secondwind.bench;

/** A mix of messages, of which one in every {@code failEvery} fails. The first byte of a body tells the listener which. */
record Load(String name, String title, int failEvery) {

    static final Load ALL = new Load("all", "Every message fails", 1);
    static final Load TENTH = new Load("tenth", "One in ten fails", 10);
    static final Load POISON = new Load("poison", "One in 100 is poison", 100);
    static final Load NONE = new Load("none", "None fails", Integer.MAX_VALUE);

    static boolean fails(byte[] body) {
        return body[0] == 1;
    }

    byte[] body(int index, int size) {
        byte[] body = new byte[size];
        body[0] = (byte) ((index + 1) % failEvery == 0 ? 1 : 0);
        return body;
    }

    int failures(int messages) {
        return messages / failEvery;
    }
}
