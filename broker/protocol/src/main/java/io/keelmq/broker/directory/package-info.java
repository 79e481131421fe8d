/** The whole cluster as one broker sees it, and its ways to reach the other servers, for clients that ask any broker. */
@NullMarked
package io.keelmq.broker.directory;

import org.jspecify.annotations.NullMarked;
