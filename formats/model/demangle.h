/* Readable names for C++ types and symbols, from the demangler of libiberty. A name is a string
 * that the caller frees, or NULL if the text is to stay as it is. */
#ifndef KP_DEMANGLE_H
#define KP_DEMANGLE_H

#include "formats/model/profile.h"

/* A kernel's label: a mangled type, "Functor/Tag" with both mangled, or a symbol. Labels that only
 * happen to parse as types, such as "x", "i" and "1D", stay. */
char *kp_demangle_label(const char *label);

/* A linker symbol, which starts with _Z. */
char *kp_demangle_symbol(const char *symbol);

/* As kp_row_add for a node, but a mangled label is made readable, and its kernel is flagged as
 * KP_NODE_UNNAMED. */
uint32_t kp_add_readable_node(kp_profile *profile, kp_key key);

#endif
