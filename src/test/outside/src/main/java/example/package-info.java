/** An application that is built outside the checkout, against the starter's jar alone. */
@NullMarked
package example;

import org.jspecify.annotations.NullMarked;
