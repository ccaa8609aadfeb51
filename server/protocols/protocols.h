/* server/protocols has a folder for each protocol. None includes another, and only protocols.c
 * knows them all: a new table of routes is listed there. */
#ifndef ICEPIN_SERVER_PROTOCOLS_PROTOCOLS_H
#define ICEPIN_SERVER_PROTOCOLS_PROTOCOLS_H

#include "server/http/router.h"

extern const Router protocols_router;

#endif
