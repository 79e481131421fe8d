package io.keelmq.proto.config;

import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Names;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The one declaration of a setting, from which its reference entry is generated.
 *
 * @param type what the reference calls its values
 * @param defaultText the default as a user would write it, or null if it is required or its reader works one out
 * @param description one sentence
 * @param parser throws IllegalArgumentException, with the value and the remedy, for bad text
 */
public record Setting<T>(
        String key, String type, @Nullable String defaultText, String description, Function<String, T> parser) {

    public static Setting<String> text(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "text", defaultText, description, text -> text);
    }

    /** Only the environment gives one, since command lines are public and configuration files get passed around. */
    public static Setting<String> secret(String key, String description) {
        return new Setting<>(key, "secret", null, description, text -> text);
    }

    public static Setting<Path> path(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "path", defaultText, description, Path::of);
    }

    public static Setting<Address> address(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "host:port", defaultText, description, Address::parse);
    }

    public static Setting<List<Address>> addresses(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "host:port,...", defaultText, description, Address::parseList);
    }

    public static Setting<Long> size(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "size", defaultText, description, Sizes::parse);
    }

    public static Setting<Duration> duration(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "duration", defaultText, description, Durations::parse);
    }

    public static Setting<Integer> integer(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "integer", defaultText, description, Setting::parseInteger);
    }

    public static Setting<Boolean> flag(String key, @Nullable String defaultText, String description) {
        return new Setting<>(key, "true or false", defaultText, description, Setting::parseFlag);
    }

    /** One of an enum's constants, written in lower case with hyphens. */
    public static <E extends Enum<E>> Setting<E> choice(
            String key, Class<E> values, @Nullable String defaultText, String description) {
        List<E> constants = Arrays.asList(values.getEnumConstants());
        List<String> names = constants.stream().map(c -> spelling(c.name())).toList();
        return new Setting<>(key, String.join(" or ", names), defaultText, description, text -> {
            int index = names.indexOf(spelling(text));
            if (index < 0) {
                throw new IllegalArgumentException(Names.quote(text) + " is not one of " + String.join(", ", names));
            }
            return constants.get(index);
        });
    }

    /** This setting, refusing values outside two bounds that are written as its values are. */
    @SuppressWarnings("unchecked")
    public Setting<T> between(String least, String most) {
        return new Setting<>(key, type, defaultText, description, text -> {
            T value = parser.apply(text);
            Comparable<T> ordered = (Comparable<T>) value;
            if (ordered.compareTo(parser.apply(least)) < 0 || ordered.compareTo(parser.apply(most)) > 0) {
                throw new IllegalArgumentException(Names.quote(text) + " is not between " + least + " and " + most);
            }
            return value;
        });
    }

    public boolean isSecret() {
        return type.equals("secret");
    }

    /** {@code store.hot-window} is {@code KEELMQ_STORE_HOT_WINDOW}. */
    public String environmentVariable() {
        return "KEELMQ_" + key.toUpperCase(Locale.ROOT).replace('.', '_').replace('-', '_');
    }

    private static String spelling(String name) {
        return name.toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private static Integer parseInteger(String text) {
        try {
            return Integer.valueOf(text);
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(Names.quote(text) + " is not a whole number", e);
        }
    }

    private static Boolean parseFlag(String text) {
        return switch (spelling(text)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw new IllegalArgumentException(Names.quote(text) + " is neither true nor false");
        };
    }
}
