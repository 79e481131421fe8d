/**
 * Delivers scheduled messages, and carries out what users ask for them. The scheduler's thread keeps the timer index up
 * with the log on every replica, and on a master makes every decision. Another thread writes the index's files.
 */
@NullMarked
package io.keelmq.broker.core.schedule;

import org.jspecify.annotations.NullMarked;
