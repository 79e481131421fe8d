package io.keelmq.spring;

import java.io.IOException;
import java.lang.reflect.Type;

/** Turns payloads other than text and bytes into bodies, and back. A bean of this type takes the place of JSON by Jackson. */
public interface KeelConverter {
    byte[] write(Object payload) throws IOException;

    Object read(byte[] body, Type type) throws IOException;
}
