/** Small programs that use the SDK. Each makes its own topics, so it can be run again, and deletes them. */
@NullMarked
package io.keelmq.examples;

import org.jspecify.annotations.NullMarked;
