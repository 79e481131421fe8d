/**
 * Consumer groups: who is a member, which queues each should have, and the steps from what they hold to that. Owned
 * by the state thread. Offsets are at the brokers.
 */
@NullMarked
package io.keelmq.nameserver.group;

import org.jspecify.annotations.NullMarked;
