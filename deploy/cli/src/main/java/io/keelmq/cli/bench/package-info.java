/**
 * The load generator. The caller's thread sends, the producer's callback thread counts acknowledgements, and one
 * more thread reads.
 */
@NullMarked
package io.keelmq.cli.bench;

import org.jspecify.annotations.NullMarked;
