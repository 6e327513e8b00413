/** The reader's own application, as the manual's snippets take it for granted. */
@NullMarked
package com.shop;

import org.jspecify.annotations.NullMarked;
