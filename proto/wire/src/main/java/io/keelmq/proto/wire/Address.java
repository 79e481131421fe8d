package io.keelmq.proto.wire;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host and a port. The host stays a name, so that each connection resolves it afresh. */
public record Address(String host, int port) {
    private static final Pattern FORM = Pattern.compile("(?:\\[([0-9A-Za-z:.%]+)]|([\\w.-]+)):(\\d{1,5})");

    public Address {
        if (port < 0 || port > 65_535) {
            throw new IllegalArgumentException("port " + port + " is not between 0 and 65535");
        }
    }

    /** Reads {@code host:port} or {@code [ipv6]:port}. */
    public static Address parse(String text) {
        Matcher parts = FORM.matcher(text.strip());
        if (!parts.matches()) {
            throw new IllegalArgumentException(
                    Names.quote(text) + " is not an address; write host:port, such as localhost:9876");
        }
        return new Address(parts.group(1) != null ? parts.group(1) : parts.group(2), Integer.parseInt(parts.group(3)));
    }

    /** Reads addresses separated by commas. */
    public static List<Address> parseList(String text) {
        return Arrays.stream(text.split(",", -1)).map(Address::parse).toList();
    }

    public Address withPort(int otherPort) {
        return new Address(host, otherPort);
    }

    /** The address {@code distance} ports up. Port 0, which means any free one, stays 0. */
    public Address neighbour(int distance) {
        return port == 0 ? this : withPort(port + distance);
    }

    /** Looks the host up, which may block: not for an event loop. */
    public InetSocketAddress resolve() throws UnknownHostException {
        try {
            return new InetSocketAddress(InetAddress.getByName(host), port);
        } catch (UnknownHostException e) {
            UnknownHostException named = new UnknownHostException("the host of " + this + " is unknown");
            named.initCause(e);
            throw named;
        }
    }

    /** Whether this binds every interface, and so cannot be given to a peer. */
    public boolean isWildcard() {
        return host.equals("0.0.0.0") || host.equals("::");
    }

    /** Whether gRPC can dial this. It takes only hosts that may stand in a URI, so none with an underscore. */
    public boolean hasUriHost() {
        try {
            return new URI(null, null, host, port, null, null, null).getHost() != null;
        } catch (URISyntaxException notAHost) {
            return false;
        }
    }

    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
