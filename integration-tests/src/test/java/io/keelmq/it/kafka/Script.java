package io.keelmq.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.TextNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.kafka.common.message.SaslAuthenticateRequestData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.awaitility.core.ConditionTimeoutException;

/** Plays {@code requests.txt}, whose head describes its form, to one broker. */
final class Script {
    private static final ObjectMapper JSON = JsonMapper.builder()
            .enable(JsonReadFeature.ALLOW_UNQUOTED_FIELD_NAMES, JsonReadFeature.ALLOW_SINGLE_QUOTES)
            .build();
    private static final Pattern HEAD = Pattern.compile("(\\w+) ([\\d,]+) (.+)");
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{(\\w+)}");
    private static final Duration SETTLING = Duration.ofSeconds(15);
    private static final JsonNode CLOSED = TextNode.valueOf("no answer");

    /** A request in one version. */
    record Step(String api, int version, String title, List<String> lines) {
        /** The rest of each line that starts with this word. */
        List<String> directives(String word) {
            return lines.stream()
                    .filter(line -> (line + " ").startsWith(word + " "))
                    .map(line -> line.substring(word.length()).strip())
                    .toList();
        }

        String connection() {
            return directives("on").stream().findFirst().orElse("admin");
        }

        String json() {
            return lines.stream()
                    .filter(line -> !line.matches("(on|keep|until) .*|later"))
                    .collect(Collectors.joining(" "));
        }
    }

    private final String address;
    private final Map<String, RawKafka> connections = new HashMap<>();
    private final Map<String, Step> unanswered = new HashMap<>();
    private final Map<String, String> kept = new TreeMap<>();
    private final Map<Step, JsonNode> answers = new LinkedHashMap<>();

    private Script(String address) {
        this.address = address;
    }

    /** Returns the {@linkplain Answers#normalise normalised} answer to each step. */
    static Map<Step, JsonNode> play(String address) throws IOException {
        var script = new Script(address);
        try {
            steps().forEach(script::play);
            List.copyOf(script.unanswered.keySet()).forEach(script::collect);
            return script.answers;
        } finally {
            script.connections.values().forEach(RawKafka::close);
        }
    }

    private static List<Step> steps() throws IOException {
        String text = Files.readString(Programs.resource("requests.txt")).replaceAll("(?m)^(#.*)?\n", "");
        List<Step> steps = new ArrayList<>();
        for (String paragraph : text.split("\n(?=\\S)", -1)) {
            Matcher head = HEAD.matcher(paragraph);
            if (!head.lookingAt()) {
                throw new IllegalArgumentException("a step must start with API, versions and title: " + paragraph);
            }
            for (String version : head.group(2).split(",", -1)) {
                List<String> lines = paragraph
                        .lines()
                        .skip(1)
                        .map(line -> line.strip().replace("${v}", version))
                        .toList();
                steps.add(new Step(head.group(1), Integer.parseInt(version), head.group(3), lines));
            }
        }
        return steps;
    }

    private void play(Step step) {
        collect(step.connection());
        answers.put(step, CLOSED);
        if (!step.directives("later").isEmpty()) {
            send(step);
            unanswered.put(step.connection(), step);
            return;
        }
        var answer = new AtomicReference<JsonNode>();
        try {
            await().atMost(SETTLING).pollInSameThread().pollDelay(Duration.ZERO).until(() -> {
                send(step);
                answer.set(receive(step));
                return answer.get().equals(CLOSED) || isSettled(step, answer.get());
            });
        } catch (ConditionTimeoutException e) {
            System.out.println("The last answer is compared, since none met the condition of " + step);
        }
        note(step, answer.get());
    }

    private static boolean isSettled(Step step, JsonNode answer) {
        return step.directives("until").stream()
                .map(condition -> condition.split(" ", 2))
                .allMatch(condition -> answer.at(condition[0]).asText().equals(condition[1]));
    }

    /** Takes the answer that this connection was left waiting for, if any. */
    private void collect(String connection) {
        Step step = unanswered.remove(connection);
        if (step != null) {
            note(step, receive(step));
        }
    }

    private void note(Step step, JsonNode answer) {
        for (String directive : step.directives("keep")) {
            String[] nameAndPath = directive.split(" ", 2);
            kept.put(nameAndPath[0], answer.at(nameAndPath[1]).asText("0"));
        }
        answers.put(step, Answers.normalise(answer, kept));
    }

    private void send(Step step) {
        String json = VARIABLE.matcher(step.json())
                .replaceAll(name -> Matcher.quoteReplacement(requireNonNull(kept.get(name.group(1)), name.group())));
        try {
            ApiMessage request = Requests.of(step.api(), JSON.readTree(json));
            connections.computeIfAbsent(step.connection(), this::connect).send(request, step.version());
        } catch (IOException | RuntimeException e) {
            throw new AssertionError("cannot send " + step + " to " + address + " with " + kept, e);
        }
    }

    private JsonNode receive(Step step) {
        try {
            return Answers.toJson(connections.get(step.connection()).receive(), step.version());
        } catch (UncheckedIOException e) {
            connections.remove(step.connection()).close();
            return CLOSED;
        }
    }

    private RawKafka connect(String name) {
        var connection = new RawKafka(address);
        String user = name.replaceFirst("-.*", "");
        if (!user.equals("stranger")) {
            connection.call(new SaslHandshakeRequestData().setMechanism("PLAIN"), 1);
            byte[] token = ("\0" + user + "\0" + RealKafka.SECRET).getBytes(UTF_8);
            SaslAuthenticateResponseData login =
                    connection.call(new SaslAuthenticateRequestData().setAuthBytes(token), 2);
            assertThat(login.errorCode()).as("the login of %s: %s", user, login).isZero();
        }
        return connection;
    }
}
