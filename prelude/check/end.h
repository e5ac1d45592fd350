// The user's code follows, and may use any of these names.
#pragma once

#undef ML_ACCESS
#undef ML_ATOMICS
#undef ML_ATOMIC_UPDATE
#undef ML_CALLER
#undef ML_COPY
#undef ML_EVENT
#undef ML_FOLLOWED_OPERATOR
#undef ML_FORCED
#undef ML_HOOK
#undef ML_OBJECT
#undef ML_OVERFLOW
#undef ML_PLAIN_ACCESS
#undef ML_PLAIN_ACCESSES
