/** Settings: each declared once, and read from a file, the environment and the command line. All of it is immutable. */
@NullMarked
package io.keelmq.proto.config;

import org.jspecify.annotations.NullMarked;
