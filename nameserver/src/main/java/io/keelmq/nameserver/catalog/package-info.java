/**
 * Topics: their placement on shards, their znodes, and the order of their changes. Owned by the state thread.
 */
@NullMarked
package io.keelmq.nameserver.catalog;

import org.jspecify.annotations.NullMarked;
