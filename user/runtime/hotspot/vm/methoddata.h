// SPDX-License-Identifier: MIT
/*
 * MethodData: a header, one record for each profiled bytecode in order, then spare records for the
 * traps at other bytecodes. A record is a header cell and as many more cells as its tag implies.
 *
 * From JDK 27 the tables do not list its fields. They are taken to be in the order of JDK 26, if
 * that adds up to the size that the VM gives. A profile whose records do not follow its method's
 * bytecodes is unknown. Of JDK 28's records for arrays and comparisons of references, the counts
 * and the stored classes are read.
 */
#pragma once

#include "runtime/hotspot/vm/lines.h"

enum record_tag {
    TAG_NONE,
    TAG_BIT,
    TAG_COUNTER,
    TAG_JUMP,
    TAG_RECEIVER_TYPE,
    TAG_VIRTUAL_CALL,
    TAG_RET,
    TAG_BRANCH,
    TAG_MULTI_BRANCH,
    TAG_ARGUMENT_INFO,
    TAG_CALL_TYPE,
    TAG_VIRTUAL_CALL_TYPE,
    TAG_PARAMETERS_TYPE,
    TAG_SPECULATIVE_TRAP,
    /* These came with value objects, in JDK 28. */
    TAG_ARRAY_STORE, /* the cells of TAG_RECEIVER_TYPE, then the array's type */
    TAG_ARRAY_LOAD,  /* the types of the array and of the element, and no count */
    TAG_COMPARISON,  /* the cells of TAG_BRANCH, then the type of each reference */
};

/* From the JVM specification. HotSpot rewrites some bytecodes to numbers of its own, above these.
 */
enum bytecode {
    BC_AALOAD = 50,
    BC_AASTORE = 83,
    BC_IDIV = 108,
    BC_LDIV,
    BC_IREM = 112,
    BC_LREM,
    BC_IFEQ = 153,
    BC_IF_ACMPEQ = 165,
    BC_IF_ACMPNE,
    BC_GOTO,
    BC_JSR,
    BC_RET,
    BC_TABLESWITCH,
    BC_LOOKUPSWITCH,
    BC_INVOKEVIRTUAL = 182,
    BC_INVOKESPECIAL,
    BC_INVOKESTATIC,
    BC_INVOKEINTERFACE,
    BC_INVOKEDYNAMIC,
    BC_CHECKCAST = 192,
    BC_INSTANCEOF,
    BC_WIDE = 196,
    BC_IFNULL = 198,
    BC_IFNONNULL,
    BC_GOTO_W,
    BC_JSR_W,
    BC_BREAKPOINT,
};

struct record {
    enum record_tag tag;
    uint16_t bci;
    bool null_seen;
    uint32_t trap_reason; /* a Deoptimization::Reason, or UINT32_MAX for several */
    bool recompiled;
    uint32_t offset, cells; /* where it starts in the MethodData, and the cells after its header */
};

/* A checked copy: every record lies within `bytes`, and its bci within `code`. */
typedef struct method_data {
    taddr address;
    uint8_t *bytes, *code;
    uint32_t size, code_size;
    GArray *records; /* struct record */
    struct line_layout lines;

    uint32_t rows;      /* the types that a record has room for */
    uint32_t first_row; /* the cell of the first; each is followed by its count */
    /* A type check's own count falls with each failure. Later releases instead raise it for each
     * type that has no row. */
    bool counts_failures;
} MethodData;

/* False if the copy does not agree with itself and with the method's bytecodes. Either way,
 * release it with method_data_clear. */
bool method_data_read(const struct hotspot *vm, struct memory *memory, taddr method, taddr address,
                      struct method_data *data);
void method_data_clear(struct method_data *data);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MethodData, method_data_clear)

/* A cell after the record's header, or 0 if that lies outside the copy; and its address. */
int64_t record_cell(const struct method_data *data, const struct record *record, uint32_t cell);
taddr record_cell_address(const struct method_data *data, const struct record *record,
                          uint32_t cell);

/* From JDK 28. Such a VM has more kinds of records, and of bytecodes. */
bool has_value_objects(const struct hotspot *vm);
