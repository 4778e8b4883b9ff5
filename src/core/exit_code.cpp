#include "sixfold/core/exit_code.hpp"

#include <new>

#include "sixfold/core/errors.hpp"

namespace sixfold {

JobExit current_failure() {
  try {
    throw;
  } catch (const InputError& error) {
    return {ExitCode::BadInput, error.what()};
  } catch (const ResourceError& error) {
    return {ExitCode::OutOfResources, error.what()};
  } catch (const std::bad_alloc&) {
    return {ExitCode::OutOfResources, "out of host memory"};
  } catch (const std::exception& error) {
    return {ExitCode::Internal, std::string("internal error: ") + error.what()};
  }
}

}  // namespace sixfold
