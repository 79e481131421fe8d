/**
 * The commands that work on a stopped broker's directory, on the main thread.
 */
@NullMarked
package io.keelmq.cli.offline;

import org.jspecify.annotations.NullMarked;
