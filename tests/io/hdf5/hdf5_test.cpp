#include <array>

#include <gmock/gmock.h>

#include "io/hdf5/file.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim::hdf5 {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class Hdf5 : public testing::Test {
 protected:
  test::ScratchFolder folder;
  std::filesystem::path path = folder.path() / "file.h5";
};

TEST_F(Hdf5, RowsComeBackInAnotherWidth) {
  File file = File::create(path);
  const std::array<float, 6> values = {1, 2, 3, 4, 5, 6};
  file.create_group("a").create_dataset<float>("b", {4, 3}).write_rows(1, 2, values.data());
  file.close();

  const Dataset dataset = File::open(path).open_dataset("a/b");
  std::array<double, 3> row{};
  dataset.read_rows(2, 1, row.data());
  EXPECT_THAT(row, ElementsAre(4, 5, 6));
  EXPECT_THAT(dataset.shape(), ElementsAre(4, 3));
  EXPECT_EQ(dataset.where(), path.string() + ": /a/b");
}

TEST_F(Hdf5, AttributesComeBackWhateverTheirRankOrLength) {
  const std::string long_text(100'000, 'x');
  File file = File::create(path);
  file.write_scalar("scalar", 7);
  file.write_array("one", std::array{2.5});
  file.write_array("two", std::array{1U, 2U});
  file.write_text("long", long_text);
  file.write_text("spelled", "0.25");
  file.close();

  file = File::open(path);
  EXPECT_EQ(file.number("scalar"), 7);
  EXPECT_EQ(file.number("one"), 2.5);
  EXPECT_EQ(file.number("spelled"), 0.25);
  EXPECT_EQ(file.number("absent"), std::nullopt);
  EXPECT_THAT(file.numbers("two"), ElementsAre(1, 2));
  EXPECT_EQ(file.text("long"), long_text);
  EXPECT_THAT([&] { return file.number("two"); }, ThrowsMessage<Error>(HasSubstr("2 values")));
  EXPECT_THAT([&] { return file.number("long"); }, ThrowsMessage<Error>(HasSubstr("is text")));
}

TEST_F(Hdf5, TellsAbsentNamesFromBrokenLinks) {
  const File file = File::create(path);
  const Dataset dataset = file.create_group("group").create_dataset<float>("data", {1});
  ASSERT_GE(H5Lcreate_soft("/nowhere", file.id(), "link", H5P_DEFAULT, H5P_DEFAULT), 0);
  EXPECT_EQ(file.kind_of("group"), LinkKind::group);
  EXPECT_EQ(file.kind_of("/group/data"), LinkKind::dataset);
  EXPECT_EQ(file.kind_of("other/data"), LinkKind::absent);
  EXPECT_EQ(file.kind_of("link"), LinkKind::broken);
}

TEST_F(Hdf5, AFailureIsOneLineAndPrintsNothing) {
  testing::internal::CaptureStderr();
  EXPECT_THAT([&] { return File::open(path); },
              ThrowsMessage<Error>(AllOf(HasSubstr(path.string()), HasSubstr("No such file"),
                                         Not(HasSubstr("\n")))));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace gpusim::hdf5
