package org.tensorite;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.tensorite.Fixtures.assertRefused;

import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ChatTest {
    private static final Path TINY = Path.of("../../crates/chat/tests/models/tiny.litertlm");

    private static Conversation start(Conversation.Options options) {
        try (LanguageModel model = LanguageModel.load(TINY)) {
            return model.conversation(options.setMaxTokens(8));
        }
    }

    @Test
    void textSurvivesTheBoundary() {
        try (LanguageModel model = LanguageModel.load(TINY)) {
            String text = "caf\u00e9 \ud83d\ude00 \0 <|end|>";
            assertEquals(text, model.detokenize(model.tokenize(text)));
        }
    }

    @Test
    void aReplyStreamsAndAResetStartsAgain() {
        try (Conversation chat = start(new Conversation.Options().setTemperature(0).setSystem("Be brief."))) {
            String first = chat.send("Hello").collect(joining());
            assertEquals(8, chat.statistics().replyTokens());
            assertEquals("max_tokens", chat.statistics().finish());
            assertNotEquals(first, chat.send("Hello").collect(joining()));
            chat.reset();
            assertEquals(first, chat.send("Hello").collect(joining()));
        }
    }

    @Test
    void aLaterMessageOrACancelEndsAReply() {
        try (Conversation chat = start(new Conversation.Options().setSeed(1))) {
            Stream<String> earlier = chat.send("Hello");
            Stream<String> later = chat.send("Go on");
            assertEquals(0, earlier.count());
            assertNull(chat.statistics().finish());
            chat.cancel();
            assertEquals(0, later.count());
            assertEquals("cancelled", chat.statistics().finish());
        }
    }

    @Test
    void mistakesAreNamed() {
        assertRefused(IllegalArgumentException.class, "missing", () -> LanguageModel.load(Path.of("missing")));
        assertRefused(IllegalArgumentException.class, "top-p", () -> start(new Conversation.Options().setTopP(2)));
        Conversation chat = start(new Conversation.Options());
        assertRefused(IllegalArgumentException.class, "holds " + chat.context(), () -> chat.send("7 ".repeat(99)));
        chat.close();
        assertRefused(IllegalStateException.class, "closed", () -> chat.send("Hello"));
    }
}
