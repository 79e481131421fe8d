/**
 * Internal. Operations on topics, shards, groups and stored messages. All of them block the calling thread.
 */
@NullMarked
package io.keelmq.client.internal.admin;

import org.jspecify.annotations.NullMarked;
