/** The classes of {@code org.tensorflow.lite.gpu}, which here choose Tensorite's own GPU back end. */
package org.tensorite.lite.gpu;
