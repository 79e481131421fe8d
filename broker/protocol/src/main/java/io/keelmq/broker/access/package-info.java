/** Who may do what at this broker, whatever its role. The nameserver link writes it, and event loops read it. */
@NullMarked
package io.keelmq.broker.access;

import org.jspecify.annotations.NullMarked;
