/** What the broker keeps in the log beside messages: producer sequences and group offsets. It changes only by applying records, the same on master and slave, and belongs to the log thread. */
@NullMarked
package io.keelmq.broker.state;

import org.jspecify.annotations.NullMarked;
