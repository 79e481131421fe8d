/**
 * The bytes of messages, which are the same in a send, in the CommitLog and in a delivery. Nothing here has a thread
 * or shares state between callers.
 */
@NullMarked
package io.keelmq.proto.batch;

import org.jspecify.annotations.NullMarked;
