/* What is different under ThreadSanitizer.
 *
 * Vector loops load lanes that they drop: past the end of an operand, or where a mask is false. Another
 * thread may be writing those, which is harmless, but the sanitizer cannot tell. So under it each operand is
 * read exactly, and any race that it reports is on a value that is used. */
#ifndef NDX_BASE_SANITIZER_H
#define NDX_BASE_SANITIZER_H

#ifdef __SANITIZE_THREAD__
enum { NDX_READ_EXACTLY = 1 };
#else
enum { NDX_READ_EXACTLY = 0 };
#endif

#endif
