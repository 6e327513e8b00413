/** What tests against a real broker share: the broker, a virtual host each, and the captured log. */
@NullMarked
package dev.secondwind.support;

import org.jspecify.annotations.NullMarked;
