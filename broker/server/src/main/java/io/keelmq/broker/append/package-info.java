/** The write path: a request becomes a log entry, and is answered once that is as durable as it asked. Event loops submit; all else runs on the log thread. */
@NullMarked
package io.keelmq.broker.append;

import org.jspecify.annotations.NullMarked;
