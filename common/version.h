#pragma once

#define HOLDPROOF_VERSION "0.1.0"
