/** Dead letters as files: the exports and the import. */
@NullMarked
package dev.secondwind.operations.export;

import org.jspecify.annotations.NullMarked;
