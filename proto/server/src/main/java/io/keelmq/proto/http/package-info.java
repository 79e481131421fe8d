/** The HTTP endpoint of every server, for metrics and probes. It answers on threads of its own. */
@NullMarked
package io.keelmq.proto.http;

import org.jspecify.annotations.NullMarked;
