/** Users and their rules, and their way to the brokers. The state thread owns it; any thread may look a user up. */
@NullMarked
package io.keelmq.nameserver.access;

import org.jspecify.annotations.NullMarked;
