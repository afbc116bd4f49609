// SPDX-License-Identifier: MIT
/* Integers in the machine's byte order, which is also the target's. Only this file asks which. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Where an integer of `width` bytes has its `size` least significant ones. */
static inline size_t bytes_low(size_t width, size_t size)
{
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ && width > size ? width - size : 0;
}

/* Where it has the byte whose lowest bit is number `bit`. */
static inline size_t bytes_with_bit(size_t width, unsigned bit)
{
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? width - 1 - bit / 8 : bit / 8;
}

/* An unsigned integer of at most 8 bytes, which need not be aligned. */
static inline uint64_t bytes_load(const void *from, size_t size)
{
    uint64_t value = 0;
    memcpy((uint8_t *)&value + bytes_low(sizeof value, size), from, size);
    return value;
}

static inline void bytes_store(void *to, size_t size, uint64_t value)
{
    memcpy(to, (const uint8_t *)&value + bytes_low(sizeof value, size), size);
}
