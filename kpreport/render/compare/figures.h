/* How the reports of compare, diff and history write a figure and name a node. */
#ifndef KP_COMPARE_FIGURES_H
#define KP_COMPARE_FIGURES_H

#include "formats/base/json_writer.h"
#include "formats/base/units.h"
#include "formats/model/label.h"
#include "kpreport/query/compare/path_index.h"
#include "kpreport/render/text/grid.h"

/* The value with the unit of `measure`, for people; and as a JSON member, with times in seconds. */
kp_figure kp_measure_figure(const kp_measure_info *measure, double value);
void kp_measure_json(kp_json *json, const char *key, const kp_measure_info *measure, double value);

/* The change in percent, which is NAN where there was nothing before; and as "+12.3%" or "-". */
double kp_change_pct(double before, double after);
kp_figure kp_change_figure(double before, double after);

/* The node's path, or "(whole run)": in `width` columns, or in a cell of the grid's newest row. */
kp_shown_label kp_place(const kp_path_index *index, uint32_t node, size_t width);
void kp_set_place(kp_grid *grid, size_t column, const kp_path_index *index, uint32_t node);

/* Writes the node's path as a JSON list of labels. */
void kp_put_path(kp_json *json, const char *key, const kp_path_index *index, uint32_t node);

/* Writes the members "path", "kind" and "metric" of a JSON object. */
void kp_put_subject(kp_json *json, const kp_path_index *index, uint32_t node,
                    const kp_measure_info *measure);

/* Writes the member "notes". */
void kp_put_notes(kp_json *json, const kp_path_index *index);

#endif
