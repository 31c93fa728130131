package org.tensorite;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Objects;

/**
 * A model with its tokenizer, chat template and stop tokens. Its conversations share the weights, may run at once, and
 * outlive its close.
 */
public final class LanguageModel implements AutoCloseable {
    private final long handle;
    private final Lifetime lifetime;

    private LanguageModel(long handle) {
        this.handle = handle;
        this.lifetime = Lifetime.of("the language model", 0, handle);
    }

    /**
     * Loads a .litertlm file, or a language model's .task bundle.
     *
     * @throws IllegalArgumentException if the file is missing or is no language model
     */
    public static LanguageModel load(Path path) {
        return load(path, null);
    }

    /** As {@link #load(Path)}, on a device. Null leaves the choice to {@code TENSORITE_DEVICE}. */
    public static LanguageModel load(Path path, Device device) {
        try {
            return new LanguageModel(Native.loadLanguageModel(path.toString(), Device.nameOf(device)));
        } catch (IOException cause) {
            throw new IllegalArgumentException(cause.getMessage(), cause);
        }
    }

    /** {@return a new conversation with the default options} */
    public Conversation conversation() {
        return conversation(new Conversation.Options());
    }

    /** {@return a new conversation} */
    public Conversation conversation(Conversation.Options options) {
        return new Conversation(lifetime.during(() -> options.start(handle)));
    }

    /** {@return the tokens of a user's text, none of which is a control token} */
    public int[] tokenize(String text) {
        long[] tokens = lifetime.during(() -> Native.tokenize(handle, Objects.requireNonNull(text)));
        return Arrays.stream(tokens).mapToInt(Math::toIntExact).toArray();
    }

    /** {@return the text of some tokens, control tokens included} */
    public String detokenize(int... tokens) {
        return lifetime.during(() -> Native.detokenize(handle, Arrays.stream(tokens).asLongStream().toArray()));
    }

    @Override
    public void close() {
        lifetime.close();
    }
}
