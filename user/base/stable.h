// SPDX-License-Identifier: MIT
/* Names that are the same in every run, so that profiles can be compared. */
#pragma once

/* A class's or a method's name without the serial numbers, hashes and addresses that the JVM and
 * common libraries give to generated classes. Free it with g_free. */
char *stable_name(const char *name);
