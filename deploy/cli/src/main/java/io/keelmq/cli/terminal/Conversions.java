package io.keelmq.cli.terminal;

import io.keelmq.client.Start;
import io.keelmq.proto.config.Durations;
import io.keelmq.proto.config.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Locale;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads option values as settings are read: {@code 30s}, {@code 64MiB}. */
public final class Conversions {
    /** For an option that counts bytes. */
    public static final class Size implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            return parse(Sizes::parse, text);
        }
    }

    /** For an option whose time is still to come. */
    public static final class ComingTime implements ITypeConverter<Instant> {
        @Override
        public Instant convert(String text) {
            return parse(typed -> Times.parseComing(typed, ZonedDateTime.now(ZoneId.systemDefault())), text);
        }
    }

    private Conversions() {}

    public static CommandLine register(CommandLine commandLine) {
        return commandLine
                .registerConverter(Duration.class, text -> parse(Durations::parse, text))
                .registerConverter(Instant.class, text -> parse(Conversions::time, text))
                .registerConverter(Start.class, text -> parse(Conversions::start, text));
    }

    private static Start start(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "earliest" -> Start.earliest();
            case "latest" -> Start.latest();
            default -> Start.at(time(text));
        };
    }

    private static Instant time(String text) {
        return Times.parse(text, ZonedDateTime.now(ZoneId.systemDefault()));
    }

    /** Picocli shows only this exception's message without a class name. */
    private static <T> T parse(Function<String, T> parser, String text) {
        try {
            return parser.apply(text);
        } catch (IllegalArgumentException e) {
            TypeConversionException refusal = new TypeConversionException(e.getMessage());
            refusal.initCause(e);
            throw refusal;
        }
    }
}
