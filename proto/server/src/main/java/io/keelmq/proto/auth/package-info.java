/** Who a caller is, for every server. Any thread may ask; secrets are hashed on threads of their own. */
@NullMarked
package io.keelmq.proto.auth;

import org.jspecify.annotations.NullMarked;
