/** What the packages of the ND4J API share. It is not for programs, and may change in any release. */
package org.tensorite.nd4j.support;
